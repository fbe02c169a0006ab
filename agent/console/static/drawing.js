// Paints the map. There are no tiles: a grid, the catalog's places, and what the latest decision made of them.

const HUES = [
  "#e0793a",
  "#2f9e8f",
  "#c2508f",
  "#3f86d9",
  "#8fa62e",
  "#d6a31c",
  "#9467d6",
  "#d9534f",
  "#35a7c9",
  "#9a7352",
  "#4caf62",
  "#6474a8",
];
const OTHER = "#98a0b3";
const MOST_LABELS = 32;
const CROWD = 400; // beyond so many places the dots are small, and only a decision's own are named

export const hue = (categories, category) => HUES[categories.indexOf(category)] ?? OTHER;

function disc(pen, { x, y }, radius, style) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  paint(pen, style);
}

function path(pen, points, style) {
  pen.beginPath();
  for (const { x, y } of points) pen.lineTo(x, y);
  paint(pen, style);
}

function paint(pen, { fill, stroke, width = 1, alpha = 1, dash = [] }) {
  Object.assign(pen, { fillStyle: fill, strokeStyle: stroke, lineWidth: width, globalAlpha: alpha });
  pen.setLineDash(dash);
  if (fill) pen.fill();
  if (stroke) pen.stroke();
  pen.globalAlpha = 1;
}

/** Squares of a round size, and a bar that says which. */
function grid(pen, view, theme) {
  const rough = 90 / view.pixels(1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const metres = power * [5, 2, 1].find((factor) => factor * power <= rough);
  const side = view.pixels(metres);
  // Tied to a whole degree near by, so that the lines move with the map.
  const origin = view.toScreen({ lat: Math.round(view.centre.lat), lon: Math.round(view.centre.lon) });
  const step = view.pixels(metres, Math.round(view.centre.lat));
  for (let x = origin.x % step; x < view.width; x += step) {
    path(
      pen,
      [
        { x, y: 0 },
        { x, y: view.height },
      ],
      { stroke: theme.grid },
    );
  }
  for (let y = origin.y % step; y < view.height; y += step) {
    path(
      pen,
      [
        { x: 0, y },
        { x: view.width, y },
      ],
      { stroke: theme.grid },
    );
  }
  const [x, y] = [view.width - 14, view.height - 14];
  const corners = [
    [x - side, y - 5],
    [x - side, y],
    [x, y],
    [x, y - 5],
  ];
  path(
    pen,
    corners.map(([x, y]) => ({ x, y })),
    { stroke: theme.faint, width: 1.5 },
  );
  Object.assign(pen, { font: `11px ${theme.font}`, fillStyle: theme.faint, textAlign: "center" });
  pen.fillText(metres < 1000 ? `${metres} m` : `${metres / 1000} km`, x - side / 2, y - 9);
}

const shortened = (name) => (name.length > 28 ? `${name.slice(0, 27)}…` : name);
const around = ({ x, y }, reach) => ({
  left: x - reach,
  right: x + reach,
  top: y - reach,
  bottom: y + reach,
});
const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

/** Name the dots, the weightiest first, wherever there is room. */
function labels(pen, view, theme, dots, taken) {
  let left = MOST_LABELS;
  pen.textAlign = "left";
  for (const dot of dots.slice(0, 8 * MOST_LABELS)) {
    const text = shortened(dot.place.name);
    pen.font = dot.chosen ? `600 13px ${theme.font}` : `11px ${theme.font}`;
    const [width, gap] = [pen.measureText(text).width, dot.radius + (dot.chosen ? 14 : 4)];
    const boxes = [dot.x + gap, dot.x - gap - width].map((x) => ({
      left: x,
      right: x + width,
      top: dot.y - 7,
      bottom: dot.y + 7,
    }));
    const free = (box) =>
      box.left > 0 &&
      box.right < view.width &&
      box.top > 0 &&
      box.bottom < view.height &&
      !taken.some((other) => overlap(box, other));
    const box = boxes.find(free) ?? (dot.chosen && boxes[0]);
    if (!box) continue;
    if (dot.chosen) {
      pen.beginPath();
      pen.roundRect(box.left - 8, dot.y - 12, width + 16, 24, 12);
      paint(pen, { fill: theme.accent });
      taken.push({ left: box.left - 8, right: box.right + 8, top: dot.y - 12, bottom: dot.y + 12 });
    } else {
      pen.setLineDash([]);
      Object.assign(pen, { strokeStyle: theme.land, lineWidth: 3 });
      pen.strokeText(text, box.left, dot.y);
      taken.push(box);
    }
    pen.fillStyle = dot.chosen ? theme["on-accent"] : dot.chance === undefined ? theme.faint : theme.ink;
    pen.fillText(text, box.left, dot.y);
    if (--left === 0) break;
  }
}

function dotsOf(view, { places, decision, chosen }) {
  const chances = new Map(decision?.candidates.map((id, index) => [id, decision.probabilities[index]]));
  const vetoed = new Set(Object.keys(decision?.vetoes ?? {}));
  const usual = places.length > CROWD ? 2.5 : 4.5;
  const all = chosen ? [chosen, ...places.filter((place) => place.id !== chosen.id)] : places;
  const weight = (dot) => (dot.chosen ? 2 : (dot.chance ?? (dot.vetoed ? -1 : -2)));
  return all
    .map((place) => ({
      ...view.toScreen(place),
      place,
      chosen: place === chosen,
      chance: chances.get(place.id),
      vetoed: vetoed.has(place.id),
      radius: place === chosen ? 8 : chances.has(place.id) ? usual + 1.5 : usual,
    }))
    .sort((a, b) => weight(b) - weight(a));
}

/** Returns the dots as they were drawn, the weightiest first. No label is put in a `covered` box. */
export function draw(canvas, view, scene, covered) {
  const style = getComputedStyle(canvas);
  const names = ["land", "grid", "ink", "faint", "accent", "on-accent", "pane"];
  const theme = Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`)]));
  theme.font = style.fontFamily;
  Object.assign(canvas, { width: view.width * devicePixelRatio, height: view.height * devicePixelRatio });
  const pen = Object.assign(canvas.getContext("2d"), {
    textBaseline: "middle",
    lineJoin: "round",
    lineCap: "round",
  });
  pen.scale(devicePixelRatio, devicePixelRatio);
  grid(pen, view, theme);

  const user = view.toScreen(scene.user);
  const reach = view.pixels(scene.radius, scene.user.lat);
  disc(pen, user, reach, { fill: theme.accent, alpha: 0.06 });
  disc(pen, user, reach, { stroke: theme.accent, alpha: 0.45, dash: [5, 5] });
  const trail = scene.trail.map((position) => view.toScreen(position));
  path(pen, [...trail, user], { stroke: theme.accent, width: 3, alpha: 0.4, dash: [0.1, 7] });
  for (const stop of trail) disc(pen, stop, 3, { fill: theme.accent, alpha: 0.45 });

  const dots = dotsOf(view, scene);
  if (dots[0]?.chosen) path(pen, [user, dots[0]], { stroke: theme.accent, width: 2 });
  for (const dot of dots.toReversed()) {
    const colour = hue(scene.categories, dot.place.category);
    if (dot.chance) disc(pen, dot, dot.radius + 22 * Math.sqrt(dot.chance), { fill: colour, alpha: 0.2 });
    if (dot.vetoed) disc(pen, dot, dot.radius - 0.5, { fill: theme.land, stroke: colour, width: 1.5 });
    else
      disc(pen, dot, dot.radius, {
        fill: colour,
        stroke: theme.pane,
        alpha: dot.chance === undefined ? 0.7 : 1,
      });
  }
  const obstacles = dots.slice(0, 8 * MOST_LABELS).map((dot) => around(dot, dot.radius - 1));
  const scaleBar = { left: view.width - 110, right: view.width, top: view.height - 34, bottom: view.height };
  const marker = trail.length
    ? around(user, 20)
    : { ...around(user, 36), top: user.y - 20, bottom: user.y + 44 };
  const named = dots.length > CROWD ? dots.filter((dot) => dot.chosen || dot.chance !== undefined) : dots;
  labels(pen, view, theme, named, [marker, scaleBar, ...covered, ...obstacles]);
  return dots;
}
