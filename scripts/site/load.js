// @ts-check
// Downloads an example behind a progress bar, and starts it. examples/common/web.rs takes the bar from there.

const screen = /** @type {HTMLElement} */ (document.getElementById("loading"));
const words = /** @type {HTMLElement} */ (screen.querySelector("p"));
const bar = /** @type {HTMLProgressElement} */ (screen.querySelector("progress"));
const canvas = /** @type {HTMLCanvasElement} */ (document.querySelector("canvas"));
/** The parts of the bar for the download and for the example's own long work. */
const [DOWNLOAD, WORK] = [0.4, 0.5];

/** @param {string} sentence */
function stop(sentence) {
  words.textContent = sentence;
  bar.hidden = true;
}

function followExample() {
  const { error, progress } = screen.dataset;
  if (error) {
    stop(error);
  } else if (screen.hidden) {
    canvas.focus();
  } else if (progress) {
    const [fraction, ...step] = progress.split(" ");
    bar.value = DOWNLOAD + WORK * Number(fraction);
    words.textContent = step.join(" ");
  }
}

/** @returns {Promise<Response>} */
async function download() {
  const response = await fetch(`${screen.dataset.example}_bg.wasm`);
  if (!response.ok || !response.body) {
    throw new Error(`its download failed with status ${response.status}`);
  }
  let received = 0;
  const counter = new TransformStream({
    transform(chunk, output) {
      received += chunk.length;
      bar.value = (DOWNLOAD * received) / Number(screen.dataset.bytes);
      output.enqueue(chunk);
    },
  });
  return new Response(response.body.pipeThrough(counter), { headers: { "Content-Type": "application/wasm" } });
}

new MutationObserver(followExample).observe(screen, { attributes: true });
// The right button looks around.
canvas.addEventListener("contextmenu", (event) => event.preventDefault());

if (await navigator.gpu?.requestAdapter()) {
  try {
    const { default: start } = await import(`./${screen.dataset.example}.js`);
    await start({ module_or_path: download() });
  } catch (error) {
    stop(screen.dataset.error ?? `The example did not start: ${error}`);
    throw error;
  }
} else {
  stop("This page needs WebGPU, which this browser does not offer.");
}
