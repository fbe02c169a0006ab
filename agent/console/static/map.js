// The map: panning, zooming, and the test user's marker.

import { get } from "./api.js";
import { byId, element, latestOnly, styled } from "./dom.js";
import { draw, hue } from "./drawing.js";
import { Viewport } from "./viewport.js";
import { count, percent } from "./words.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const STEP_PIXELS = 20;
const CLICK_PIXELS = 4; // a press that strays less is a click
const MOST_STOPS = 8;

export class PlaceMap {
  #view = new Viewport();
  #canvas = byId("map").querySelector("canvas");
  #marker = byId("marker");
  #scene = { places: [], trail: [], decision: null, chosen: null };
  #dots = [];
  #frame = 0;
  #timer = 0;

  /** `onMove` is given the position at which the test user is put down. */
  constructor(setup, position, onMove) {
    this.onMove = onMove;
    this.#scene.user = position;
    this.describe(setup);
    this.#measure();
    this.#view.frame(position, 1.5 * setup.radius);
    new ResizeObserver(() => this.#measure()).observe(this.#canvas);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.#redraw();
    this.#listenToCanvas();
    this.#listenToMarker();
    byId("zoom-in").onclick = () => this.#zoom(2);
    byId("zoom-out").onclick = () => this.#zoom(0.5);
    byId("recentre").onclick = () => this.centreOn(this.position);
  }

  get position() {
    return this.#scene.user;
  }

  /** Take note of what the catalog now holds. */
  describe(setup) {
    this.setup = setup;
    const { categories, radius } = setup;
    Object.assign(this.#scene, { categories, radius });
    const swatch = (category) => styled(element("i"), { background: hue(categories, category) });
    byId("legend").replaceChildren(...categories.map((name) => element("li", "clip", swatch(name), name)));
    this.#moved();
  }

  centreOn(position) {
    this.#view.centre = position;
    this.#moved();
  }

  /** Put the test user down, and tell the service. */
  put({ lat, lon }) {
    const scene = this.#scene;
    scene.user = { lat, lon };
    scene.trail = [...scene.trail, scene.user].slice(-MOST_STOPS);
    this.#marker.firstChild.hidden = true;
    this.#redraw();
    this.onMove(scene.user);
  }

  /** Mark a decision's candidates and vetoes, and the place that is on offer. */
  mark(decision, place) {
    this.#scene.decision = decision;
    this.pointAt(place);
  }

  pointAt(place) {
    this.#scene.chosen = place && place.lat !== null ? place : null;
    this.#redraw();
  }

  clear() {
    this.#scene.trail = [];
    this.#marker.firstChild.hidden = false;
    this.mark(null, null);
  }

  #measure() {
    Object.assign(this.#view, { width: this.#canvas.clientWidth, height: this.#canvas.clientHeight });
    this.#moved();
  }

  #zoom(factor, point) {
    this.#view.zoom(factor, point);
    this.#moved();
  }

  #moved() {
    this.#redraw();
    clearTimeout(this.#timer);
    this.#timer = setTimeout(this.#load, 120);
  }

  #load = latestOnly(
    () => get("console/places", this.#view.bounds()),
    ({ places, count: inView }) => {
      this.#scene.places = places;
      const note = this.#note(places.length, inView);
      Object.assign(byId("map-note"), { textContent: note, hidden: !note });
      this.#redraw();
    },
  );

  #note(shown, inView) {
    if (!this.setup.items) return "The catalog is empty. Start with --items FILE, or POST to /v1/items.";
    if (!this.setup.places) return "No item has a position. Set a context, or press “Suggest something”.";
    if (!inView) return "No place is in view. Zoom out, or find one by name.";
    return shown < inView
      ? `Showing ${count(shown)} of ${count(inView)} places in view. Zoom in for all.`
      : "";
  }

  #redraw() {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      const covered = ["legend", "zoom", "map-note"]
        .map(byId)
        .map(({ offsetLeft: left, offsetTop: top, offsetWidth, offsetHeight }) => {
          return { left, top, right: left + offsetWidth, bottom: top + offsetHeight };
        });
      this.#dots = draw(this.#canvas, this.#view, this.#scene, covered);
      const { x, y } = this.#view.toScreen(this.position);
      styled(this.#marker, { left: `${x}px`, top: `${y}px` });
    });
  }

  #pointOf({ clientX, clientY }) {
    const { left, top, width, height } = this.#canvas.getBoundingClientRect();
    return {
      x: Math.min(Math.max(clientX - left, 0), width),
      y: Math.min(Math.max(clientY - top, 0), height),
    };
  }

  /** Follow a press until it ends. `end` is told whether it was a drag. */
  #track(press, move, end) {
    if (press.button !== 0) return;
    const tracking = new AbortController();
    const listen = (type, listener) =>
      press.currentTarget.addEventListener(type, listener, { signal: tracking.signal });
    let dragged = false;
    press.currentTarget.setPointerCapture(press.pointerId);
    listen("pointermove", (event) => {
      dragged ||= Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) > CLICK_PIXELS;
      if (dragged) move(this.#pointOf(event));
    });
    listen("pointerup", () => end(dragged));
    listen("lostpointercapture", () => tracking.abort());
  }

  #listenToCanvas() {
    const canvas = this.#canvas;
    canvas.onpointerdown = (press) => {
      const held = this.#view.toEarth(this.#pointOf(press));
      const pan = (point) => {
        this.#view.pin(held, point);
        this.#moved();
      };
      this.#track(press, pan, (dragged) => dragged || this.put(held));
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.#zoom(2 ** Math.max(-1, Math.min(1, -event.deltaY / 250)), this.#pointOf(event));
    };
    canvas.onpointermove = (event) => this.#hover(event.buttons ? null : this.#pointOf(event));
    canvas.onpointerleave = () => this.#hover(null);
  }

  #listenToMarker() {
    const carry = (point) => {
      this.#scene.user = this.#view.toEarth(point);
      this.#redraw();
    };
    this.#marker.onpointerdown = (press) => this.#track(press, carry, () => this.put(this.position));
    this.#marker.onkeydown = (event) => {
      if (event.key in ARROWS) {
        const [{ x, y }, [across, down]] = [this.#view.toScreen(this.position), ARROWS[event.key]];
        carry({ x: x + across * STEP_PIXELS, y: y + down * STEP_PIXELS });
      } else if (event.key === "Enter" || event.key === " ") this.put(this.position);
      else return;
      event.preventDefault();
    };
  }

  #hover(point) {
    const tip = byId("tip");
    const dot =
      point && this.#dots.find(({ x, y, radius }) => Math.hypot(x - point.x, y - point.y) < radius + 4);
    tip.hidden = !dot;
    if (!dot) return;
    const { id, name, category, keywords } = dot.place;
    const lines = [
      element("strong", "", name),
      element("span", "faint", [category, ...keywords].filter(Boolean).join(", ")),
      dot.vetoed && element("span", "refused", `Vetoed: ${this.#scene.decision.vetoes[id]}`),
      dot.chance !== undefined &&
        element("span", "open", `Chance of being suggested: ${percent(dot.chance)}`),
    ];
    tip.replaceChildren(...lines.filter(Boolean));
    const [left, above] = [dot.x > this.#view.width / 2, dot.y > this.#view.height / 2];
    const away = (before) => (before ? "calc(-100% - 8px)" : "8px");
    styled(tip, { left: `${dot.x}px`, top: `${dot.y}px`, translate: `${away(left)} ${away(above)}` });
  }
}
