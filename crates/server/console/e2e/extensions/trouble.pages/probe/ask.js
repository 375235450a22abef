// Gives the console's next answer of that kind.
window.ask = (message, kind) =>
  new Promise((resolve) => {
    addEventListener("message", ({ data }) => data.tenon === kind && resolve(data));
    parent.postMessage(message, "*");
  });
document.querySelector("p").textContent = "Probe is ready";
