// Scans at a larger size, with a box to drag on the first. Users' text only goes into textContent.

const SVG = "http://www.w3.org/2000/svg";
const LEAST_DRAG = 6; // pixels; anything less is a click

export default function ({ parentElement, data, setTriggerValue }) {
  const root = (parentElement.casekinScans ??= parentElement.appendChild(element("div", "ck-scans")));
  const source = JSON.stringify(data);
  root.report = (box) => setTriggerValue("box", box);
  if (root.source === source) return;
  root.source = source;
  const enlarge = element("button", "", "Full screen");
  enlarge.onclick = () => (document.fullscreenElement ? document.exitFullscreen() : root.requestFullscreen());
  root.replaceChildren(...data.scans.map((scan) => figure(scan, root)), enlarge);
}

function element(tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function drawn(tag, attributes) {
  const node = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

function figure(scan, root) {
  const card = element("figure");
  card.append(element("figcaption", "", scan.title));
  if (!scan.picture) {
    card.append(element("p", "", scan.absent));
    return card;
  }
  const [width, height] = scan.size;
  const svg = drawn("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": scan.title });
  svg.append(drawn("image", { href: scan.picture, width, height }));
  for (const line of scan.outlines) {
    svg.append(drawn("polyline", { points: line.map((share, n) => share * scan.size[n % 2]).join(" ") }));
  }
  if (scan.draggable) listen(svg, scan.size, root);
  card.append(svg);
  return card;
}

function listen(svg, [width, height], root) {
  svg.classList.add("ck-draggable");
  const placed = ({ clientX, clientY }) => {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(svg.getScreenCTM().inverse());
    return [Math.min(Math.max(x, 0), width), Math.min(Math.max(y, 0), height)];
  };
  svg.onpointerdown = (down) => {
    if (down.button) return;
    down.preventDefault();
    svg.setPointerCapture(down.pointerId);
    const box = svg.appendChild(drawn("rect", {}));
    const corners = (event) => {
      const [[x0, y0], [x1, y1]] = [placed(down), placed(event)];
      return [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
    };
    const stop = () => {
      svg.onpointermove = svg.onpointerup = svg.onpointercancel = null;
      box.remove();
    };
    svg.onpointermove = (event) => {
      const [x, y, right, bottom] = corners(event);
      const sides = { x, y, width: right - x, height: bottom - y };
      for (const [name, value] of Object.entries(sides)) box.setAttribute(name, value);
    };
    svg.onpointercancel = stop;
    svg.onpointerup = (event) => {
      stop();
      if (Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) < LEAST_DRAG) return;
      root.report(corners(event).map((side, n) => side / (n % 2 ? height : width)));
    };
  };
}
