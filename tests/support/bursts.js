// Runs before each page's own scripts. Streamlit draws the whole page again for each element that the server sends,
// so these are handed over in bursts. `window.awaitsServer` tells a test that something is still on its way.
{
  const { addEventListener, send } = WebSocket.prototype;
  const moment = () => scheduler.postTask(() => {}, { delay: 50 });
  let latest;

  WebSocket.prototype.send = function (data) {
    latest = data;
    window.awaitsServer = true;
    send.call(this, data);
  };

  WebSocket.prototype.addEventListener = function (type, hear, ...options) {
    const held = [];
    const hold = async (message) => {
      held.push((latest = message));
      window.awaitsServer = true;
      await moment();
      if (held.at(-1) !== message) return;
      held.splice(0).forEach(hear);
      await moment();
      if (latest === message) window.awaitsServer = false;
    };
    addEventListener.call(this, type, type === "message" ? hold : hear, ...options);
  };

  // A live page's timer sends what the browser knows. Amid a redraw that is stale, and may undo a test's last move.
  const { setInterval } = window;
  const isDrawn = () => !window.awaitsServer && document.querySelector("[data-test-script-state=notRunning]");
  window.setInterval = (tick, every) => setInterval(() => isDrawn() && tick(), every);
}
