from chalicelib.core.caller import Caller
from chalicelib.identity.access import cookies
from chalicelib.identity.access import service as access
from chalicelib.identity.access.schemas import Access, Arrival, Ticket
from chalicelib.identity.accounts import service as accounts
from chalicelib.identity.accounts.schemas import Login, Me, Ok, PasswordChange, ProfileChange, Registration, Session
from chalicelib.identity.invitations import service as invitations
from chalicelib.identity.invitations.schemas import Acceptance, Joined
from functions.framework.routes import Response, route

ANYONE = Access.ANYONE | Access.WITH_ACCOUNTS
SESSION = Access.SESSION | Access.WITH_ACCOUNTS


@route("POST /api/auth/register", access=ANYONE, status=201)
def register(arrival: Arrival, body: Registration) -> Response[Session]:
    """Make an account and sign in. The first one ever is the administrator."""
    session = accounts.register(arrival, body)
    return Response(session, headers=cookies.setting(session["token"]))


@route("POST /api/auth/login", access=ANYONE)
def login(arrival: Arrival, body: Login) -> Response[Session]:
    """Sign in."""
    session = accounts.login(arrival, body)
    return Response(session, headers=cookies.setting(session["token"]))


@route("POST /api/auth/join", access=ANYONE)
def join(arrival: Arrival, body: Acceptance) -> Response[Joined]:
    """Accept an invitation, registering if need be. Its team becomes your default."""
    joined = invitations.accept(arrival, body)
    return Response(joined, headers=cookies.setting(joined["token"]) if "token" in joined else {})


@route("POST /api/auth/logout", access=ANYONE)
def logout(arrival: Arrival) -> Response[Ok]:
    """End this session, and close its sockets. The cookie goes even if the session had ended already."""
    access.sign_out(arrival)
    return Response({"ok": True}, headers=cookies.setting(""))


@route("GET /api/auth/me", access=Access.MEMBER | Access.WITH_ACCOUNTS)
def me(caller: Caller) -> Me:
    """Who you are, and which team this request is in."""
    return accounts.me(caller)


@route("POST /api/auth/ticket", access=Access.MEMBER | Access.WITH_ACCOUNTS)
def ticket(arrival: Arrival) -> Ticket:
    """For `/ws?ticket=`, within a minute, where the socket's host does not get the cookie."""
    return access.ticket(arrival)


@route("PUT /api/auth/me", access=SESSION, audit="auth.profile")
def change_profile(caller: Caller, body: ProfileChange) -> Me:
    """Change your display name or your default team."""
    return accounts.change_profile(caller, body)


@route("POST /api/auth/password", access=SESSION, audit="auth.password")
def change_password(caller: Caller, body: PasswordChange) -> Ok:
    """Change your password. Your other sessions end."""
    accounts.change_password(caller, body)
    return {"ok": True}
