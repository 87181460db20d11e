// What the pages gain from a script: zooming the graph, and copying code. Every page works without it.

/** Below this scale a stack's name cannot be read. */
const READABLE = 0.7;
const STEP = 1.25;

/**
 * @param {string} label
 * @param {() => void} press
 */
function button(label, press) {
  const element = document.createElement("button");
  element.type = "button";
  element.className = "button plain";
  element.textContent = label;
  element.addEventListener("click", press);
  return element;
}

/**
 * @param {HTMLElement} frame
 * @param {SVGSVGElement} picture
 */
function addZoom(frame, picture) {
  const { width, height } = picture.viewBox.baseVal;
  let scale = 1;

  /** @param {number} wanted */
  const zoom = (wanted) => {
    const middle = (frame.scrollLeft + frame.clientWidth / 2) / scale;
    const centre = (frame.scrollTop + frame.clientHeight / 2) / scale;
    scale = Math.min(Math.max(wanted, 0.01), 3);
    picture.setAttribute("width", String(Math.floor(width * scale)));
    picture.setAttribute("height", String(Math.floor(height * scale)));
    frame.scrollTo(middle * scale - frame.clientWidth / 2, centre * scale - frame.clientHeight / 2);
  };
  const fitting = () => {
    const border = frame.offsetHeight - frame.clientHeight;
    const tallest = Number.parseFloat(getComputedStyle(frame).maxHeight) - border;
    return Math.min(1, frame.clientWidth / width, tallest / height);
  };

  const controls = document.createElement("div");
  controls.className = "controls";
  controls.append(
    button("Fit", () => zoom(fitting())),
    button("Zoom in", () => zoom(scale * STEP)),
    button("Zoom out", () => zoom(scale / STEP)),
  );
  frame.before(controls);
  zoom(Math.max(fitting(), READABLE));
  frame.scrollTo(0, 0);
}

/**
 * Brings out the links and the neighbours of the stack under the pointer or the keyboard's focus.
 * @param {SVGSVGElement} picture
 */
function addHighlight(picture) {
  /** @param {EventTarget | null} target */
  const highlight = (target) => {
    const stack = target instanceof Element ? target.closest(".node")?.getAttribute("data-stack") : undefined;
    const near = new Set([stack]);
    for (const edge of picture.querySelectorAll(".edge")) {
      const ends = [edge.getAttribute("data-from"), edge.getAttribute("data-to")];
      if (edge.classList.toggle("near", ends.some((end) => end === stack))) {
        ends.forEach((end) => near.add(end));
      }
    }
    for (const node of picture.querySelectorAll(".node")) {
      node.classList.toggle("near", near.has(node.getAttribute("data-stack")));
    }
    picture.classList.toggle("tracing", Boolean(stack));
  };
  for (const name of ["pointerover", "focusin"]) {
    picture.addEventListener(name, (event) => highlight(event.target));
  }
  for (const name of ["pointerleave", "focusout"]) {
    picture.addEventListener(name, () => highlight(null));
  }
}

/** @param {Element} block */
function addCopy(block) {
  const copy = button("Copy", async () => {
    try {
      await navigator.clipboard.writeText(block.textContent ?? "");
      copy.textContent = "Copied";
    } catch {
      // Browsers keep the clipboard from a page that is not served over HTTPS.
      getSelection()?.selectAllChildren(block);
      copy.textContent = "Selected";
    }
  });
  copy.addEventListener("blur", () => (copy.textContent = "Copy"));
  block.before(copy);
}

for (const picture of document.querySelectorAll(".picture > svg")) {
  if (picture instanceof SVGSVGElement && picture.parentElement) {
    addZoom(picture.parentElement, picture);
    addHighlight(picture);
  }
}
document.querySelectorAll(".pasteable > pre").forEach(addCopy);
