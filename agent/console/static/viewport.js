// Which part of the Earth is in view, in the Mercator projection.

const EQUATOR_METRES = 40_030_229;
const MOST_LATITUDE = 85;
const [LEAST_SCALE, MOST_SCALE] = [1, 2e6];
const RADIANS = Math.PI / 180;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const wrap = (lon) => ((((lon + 180) % 360) + 360) % 360) - 180;
const northing = (lat) => Math.asinh(Math.tan(clamp(lat, -MOST_LATITUDE, MOST_LATITUDE) * RADIANS)) / RADIANS;
const latitude = (north) =>
  clamp(Math.atan(Math.sinh(north * RADIANS)) / RADIANS, -MOST_LATITUDE, MOST_LATITUDE);

export class Viewport {
  centre = { lat: 0, lon: 0 };
  scale = LEAST_SCALE; // pixels for each degree of longitude
  width = 1;
  height = 1;

  toScreen({ lat, lon }) {
    return {
      x: this.width / 2 + wrap(lon - this.centre.lon) * this.scale,
      y: this.height / 2 - (northing(lat) - northing(this.centre.lat)) * this.scale,
    };
  }

  toEarth({ x, y }) {
    return {
      lat: latitude(northing(this.centre.lat) + (this.height / 2 - y) / this.scale),
      lon: wrap(this.centre.lon + (x - this.width / 2) / this.scale),
    };
  }

  pixels(metres, lat = this.centre.lat) {
    return (metres * 360 * this.scale) / (EQUATOR_METRES * Math.cos(latitude(northing(lat)) * RADIANS));
  }

  /** Show a circle around a point. */
  frame(centre, metres) {
    this.centre = centre;
    this.zoom(Math.min(this.width, this.height) / 2 / this.pixels(metres));
  }

  /** Move the map so that a point of the Earth lies at a point of the screen. */
  pin(position, point) {
    this.centre = position;
    this.centre = this.toEarth({ x: this.width - point.x, y: this.height - point.y });
  }

  zoom(factor, point = { x: this.width / 2, y: this.height / 2 }) {
    const under = this.toEarth(point);
    this.scale = clamp(this.scale * factor, LEAST_SCALE, MOST_SCALE);
    this.pin(under, point);
  }

  bounds() {
    const width = Math.min(this.width / this.scale, 360);
    const [north, south] = [0, this.height].map((y) => this.toEarth({ x: 0, y }).lat);
    return { south, north, west: this.centre.lon - width / 2, width };
  }
}
