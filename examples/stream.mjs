// Ask Fiko a question and print the reply as it streams. Needs Node.js 22, and no package.
const url = process.env.FIKO_URL ?? "http://127.0.0.1:8080";
const key = process.env.FIKO_API_KEY ?? "";

const socket = new WebSocket(`${url.replace("http", "ws")}/ws?key=${encodeURIComponent(key)}`);
socket.onopen = () => {
  const payload = { text: process.argv.slice(2).join(" ") };
  socket.send(JSON.stringify({ type: "text.message", conversationId: "new", payload }));
};
socket.onmessage = ({ data }) => {
  const { type, payload } = JSON.parse(data);
  if (type === "assistant.text.delta") process.stdout.write(payload.delta);
  if (type === "error") throw new Error(payload.message);
  if (type === "conversation.state") {
    console.log();
    socket.close();
  }
};
