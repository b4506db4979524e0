"""Ask Fiko a question and print the reply as it streams. Needs `pip install websockets`."""

import json
import os
import sys

from websockets.sync.client import connect

url = os.environ.get("FIKO_URL", "http://127.0.0.1:8080")
headers = {"X-Fiko-Auth": os.environ.get("FIKO_API_KEY", "")}

with connect(f"ws{url.removeprefix('http')}/ws", additional_headers=headers) as socket:
    payload = {"text": " ".join(sys.argv[1:])}
    socket.send(json.dumps({"type": "text.message", "conversationId": "new", "payload": payload}))
    for event in map(json.loads, socket):
        if event["type"] == "assistant.text.delta":
            print(event["payload"]["delta"], end="", flush=True)
        elif event["type"] == "error":
            sys.exit(event["payload"]["message"])
        elif event["type"] == "conversation.state":
            break
print()
