import os
import re
from contextlib import closing, suppress
from email import message_from_string, policy
from email.utils import getaddresses

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from moto.core import DEFAULT_ACCOUNT_ID
from moto.server import ThreadedMotoServer
from moto.ses.models import ses_backends
from pydantic import ValidationError

from chalicelib.core import mailboxes
from chalicelib.core.config import Config
from chalicelib.system.notifications import mailing
from tests.support.client import PASSWORD, Client, refusal

PUBLIC = "https://fiko.example/assistant"
SENDER = "Fiko <fiko@example.com>"
USUAL = {"FIKO_USERS_ENABLED": "true", "FIKO_REGISTRATION": "open", "FIKO_BOOTSTRAP_PASSWORD": PASSWORD}
USUAL |= {"FIKO_PUBLIC_URL": PUBLIC, "EMAIL_FROM": SENDER}


def resend(site):
    return USUAL | {"EMAIL_PROVIDER": "resend", "RESEND_API_KEY": "re_test", "RESEND_URL": site.url}


@pytest.fixture(scope="module")
def fiko(make_shared_fiko, site):
    return make_shared_fiko(**resend(site)).start()


@pytest.fixture(autouse=True)
def _fresh_site(site):
    site.requests.clear()
    site.on("/emails", {"id": "an-id"})


def invite(client, email):
    return client.post(f"/api/teams/{client.team}/invitations", json={"email": email})


def open_ones(client):
    items = client.ok("GET", f"/api/teams/{client.team}/invitations")["items"]
    return [(each["email"], each["emailSent"]) for each in items]


def feature(client):
    return next(each for each in client.ok("GET", "/api/system")["features"] if each["key"] == "email")


def test_resend_is_given_a_link_to_the_public_address_that_works(me, person, site, fiko):
    me.ok("PUT", f"/api/teams/{me.team}", {"name": "<b>Çay</b>\r\nBcc: eve@example.com"})
    issued = invite(me, " ada@example.com ").json()
    [request] = site.requests
    assert request.headers["Authorization"] == "Bearer re_test" and request.headers["User-Agent"].startswith("Fiko/")
    letter = request.json
    subject = "Join “<b>Çay</b> Bcc: eve@example.com” on Fiko"
    assert letter == {"from": SENDER, "to": ["ada@example.com"], "subject": subject, "text": letter["text"]}
    assert re.findall(r"https?://\S+", letter["text"]) == [f"{PUBLIC}/#invite={issued['token']}"]
    assert issued["invitation"]["emailSent"] and open_ones(me) == [("ada@example.com", True)]
    stored = str([list(fiko.db[name].find()) for name in fiko.db.list_collection_names()])
    assert issued["token"] not in stored + fiko.output + fiko.audit_log.read_text()
    assert person().ok("POST", "/api/auth/join", {"token": issued["token"]})["team"]["id"] == me.team
    assert (feature(me)["configured"], feature(me)["provider"]) == (True, "resend")


def test_a_failed_send_keeps_the_invitation_and_says_so(me, person, site):
    site.on("/emails", {"name": "validation_error", "message": "Only to operator@example.com"}, 403)
    issued = invite(me, "bob@example.com").json()
    assert "403" in issued["emailError"] and "operator" not in issued["emailError"]
    site.routes["/emails"] = lambda _request: []
    assert "may or may not" in invite(me, "bob@example.com").json()["emailError"]
    assert open_ones(me) == [("bob@example.com", False)] * 2 and len(site.requests) == 2
    person().ok("POST", "/api/auth/join", {"token": issued["token"]})


def test_sending_is_rationed_and_addresses_are_checked(me, person, site):
    assert [invite(me, "cem@example.com").status_code for _ in range(5)] == [201] * 5
    assert refusal(invite(person(), "CEM@example.com")) == (429, "rate_limited")
    for bad in ("cem", "a@example.com, b@example.com", "a@example.com\nBcc: b@example.com", "Cem <c@example.com>"):
        assert [each["field"] for each in invite(me, bad).json()["error"]["fields"]] == ["email"]
    assert len(site.requests) == len(open_ones(me)) == 5
    assert "emailSent" not in invite(me, None).json()["invitation"]


def test_without_a_public_address_nothing_is_sent(make_fiko, site):
    with closing(Client.registered(make_fiko(**resend(site) | {"FIKO_PUBLIC_URL": None}).start())) as me:
        assert "FIKO_PUBLIC_URL" in invite(me, "ada@example.com").json()["emailError"]
        assert not site.requests and not feature(me)["configured"] and open_ones(me) == [("ada@example.com", False)]


def test_ses_sends_once_its_sender_is_verified(make_fiko, monkeypatch, request):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    moto = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    moto.start()
    request.addfinalizer(moto.stop)
    aws = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{moto.get_host_and_port()[1]}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "NO_PROXY": "127.0.0.1",
    }
    ses = ses_backends[DEFAULT_ACCOUNT_ID]["us-east-1"]
    with closing(Client.registered(make_fiko(**USUAL, **aws, EMAIL_PROVIDER="ses").start())) as me:
        assert "MessageRejected" in invite(me, "ada@example.com").json()["emailError"]
        ses.verify_email_identity("fiko@example.com")
        issued = invite(me, "ada@example.com").json()
    [sent] = ses.sent_messages
    assert (sent.source, sent.destinations["ToAddresses"]) == (SENDER, ["ada@example.com"])
    assert issued["invitation"]["emailSent"] and issued["url"] in sent.body


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"EMAIL_PROVIDER": "ses"}, "EMAIL_FROM"),
        ({"EMAIL_PROVIDER": "resend", "EMAIL_FROM": SENDER}, "RESEND_API_KEY"),
        ({"EMAIL_FROM": "Fiko"}, "e-mail address"),
    ],
)
def test_half_a_setup_is_refused(settings, named):
    with pytest.raises(ValidationError, match=named):
        Config.model_validate(settings)


def test_a_senders_name_is_encoded_for_its_header():
    header = mailboxes.sender("Çay, Inc. <fiko@example.com>")
    [read] = message_from_string(f"From: {header}\n", policy=policy.default)["From"].addresses
    assert header.isascii() and (read.display_name, read.addr_spec) == ("Çay, Inc.", "fiko@example.com")


@given(st.builds("{}@{}.com".format, st.text("ab.,;<>\"' \n=?+(@", max_size=5), st.text("ab.-,\n", max_size=3)))
def test_an_accepted_address_names_one_recipient(text):
    with suppress(ValueError):
        assert getaddresses([mailboxes.address(text)]) == [("", text)]


@given(st.text())
@example("=?utf-8?q?a=0Ab?=")
def test_a_name_stays_text_in_a_subject(name):
    subject = f"Join “{mailing.inline(name)}”"
    assert dict(message_from_string(f"Subject: {subject}\n", policy=policy.default)) == {"Subject": subject}
