"use strict";
const scene = $scene;
const ROW = 1024, TILE = 32, GRIP_SECONDS = 0.06, SLOW_SECONDS = 0.04;
const unpack = (text, Kind) =>
  new Kind(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer);
const inRows = (Kind, count, each) => new Kind(Math.ceil(count / each / ROW) * ROW * each);

const canvas = document.querySelector("canvas"), gl = canvas.getContext("webgl2", { antialias: false });
const entries = unpack(scene.entries, Int16Array), dim = scene.dim;
const ranges = unpack(scene.ranges, Float32Array);
const numbers = unpack(scene.data, Float32Array), data = inRows(Float32Array, numbers.length, 4);
const calm = matchMedia("(prefers-reduced-motion: reduce)");
let levels, spans, program, time = 0, last = null, requested = false, visible = true;
let pointer = [0, 0], pointing = false, grip = 0, orbit = [0, 0], dragging = false, slow = 0;
data.set(numbers);

// The tracks are deflated second differences.
async function loadTracks() {
  const stream = new Blob([unpack(scene.levels, Uint8Array)]).stream();
  levels = new Uint16Array(await new Response(stream.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer());
  const row = scene.balls * scene.slots.length;
  for (const _ of [1, 2]) for (let at = row; at < levels.length; at++) levels[at] += levels[at - row];
  spans = levels.length / row - 1;
}

function start() {
  program = gl.createProgram();
  for (const [kind, source] of [[gl.VERTEX_SHADER, scene.corners], [gl.FRAGMENT_SHADER, scene.shader]]) {
    const shader = gl.createShader(kind);
    gl.shaderSource(shader, source);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  if (!gl.getProgramParameter(program, gl.LINK_STATUS)) return fail("could not be compiled here");
  gl.useProgram(program);
  ["data", "lists"].forEach((name, unit) => {
    gl.activeTexture(gl.TEXTURE0 + unit);
    gl.bindTexture(gl.TEXTURE_2D, gl.createTexture());
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
    gl.uniform1i(gl.getUniformLocation(program, name), unit);
  });
  request();
}

function fail(why) {
  const message = document.createElement("p");
  message.textContent = "This animation " + why + ".";
  canvas.replaceWith(message);
}

// Put the tracks' values in the data. The balls that follow the pointer move as one.
function move(pixel) {
  const share = time === scene.seconds ? 1 : (((time / scene.seconds) % 1) + 1) % 1;
  const moment = share * spans, span = Math.floor(moment);
  scene.slots.forEach((slot, track) => {
    const first = (slot & ~3) * scene.balls + (slot & 3);
    const level = (sample, ball) => levels[(Math.min(sample, spans) * scene.balls + ball) * scene.slots.length + track];
    for (let ball = 0; ball < scene.balls; ball++) {
      const at = 3 * (ball * scene.slots.length + track), unit = (ranges[at + 1] - ranges[at]) / 65535;
      const before = ranges[at] + unit * level(span, ball), rise = unit * (level(span + 1, ball) - level(span, ball));
      const jumps = Math.abs(rise) > ranges[at + 2];
      data[first + 4 * ball] = before + rise * (jumps ? Math.round(moment - span) : moment - span);
    }
  });
  for (const axis of [0, 1]) {
    if (!grip) continue;
    const mean = scene.followers.reduce((sum, ball) => sum + data[4 * ball + axis], 0) / scene.followers.length;
    const aim = pointer[axis] * [canvas.width, canvas.height][axis] * pixel;
    for (const ball of scene.followers) data[4 * ball + axis] += grip * (aim - mean);
  }
}

// Bin the bytecode into tiles by a counting sort, so that a pixel sums only the balls near it.
function bin(pixel, tile, across, down) {
  const tileOf = (place, side, count) =>
    Math.min(Math.max(Math.floor((place / pixel + side / 2) / tile), -1), count);
  const each = (visit) => {
    for (const entry of entries) {
      const [x, y, , reach] = entry < 0 || !scene.local ? [0, 0, 0, Infinity] : data.subarray(4 * entry, 4 * entry + 4);
      const left = Math.max(tileOf(x - reach, canvas.width, across), 0);
      const right = Math.min(tileOf(x + reach, canvas.width, across), across - 1);
      const bottom = Math.min(tileOf(y + reach, canvas.height, down), down - 1);
      for (let row = Math.max(tileOf(y - reach, canvas.height, down), 0); row <= bottom; row++)
        for (let column = left; column <= right; column++) visit(row * across + column, entry);
    }
  };
  const cursors = new Int32Array(across * down + 1);
  cursors[0] = cursors.length;
  each((own) => cursors[own + 1]++);
  for (let own = 1; own < cursors.length; own++) cursors[own] += cursors[own - 1];
  const lists = inRows(Int32Array, cursors[cursors.length - 1], 1);
  lists.set(cursors);
  each((own, entry) => (lists[cursors[own]++] = entry));
  return lists;
}

function draw(coarse) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) =>
    Math.max(Math.round(side * devicePixelRatio), 1));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pixel = Math.max(scene.view[0] / width, scene.view[1] / height);
  // In 3D, or where every ball reaches everywhere, small tiles would only make long lists.
  const tile = scene.local ? TILE * Math.ceil(Math.max(width, height) / 2048) : Math.max(width, height);
  const across = Math.ceil(width / tile);
  move(pixel);
  const lists = bin(pixel, tile, across, Math.ceil(height / tile));
  gl.activeTexture(gl.TEXTURE0);
  gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA32F, ROW, data.length / ROW / 4, 0, gl.RGBA, gl.FLOAT, data);
  gl.activeTexture(gl.TEXTURE1);
  gl.texImage2D(gl.TEXTURE_2D, 0, gl.R32I, ROW, lists.length / ROW, 0, gl.RED_INTEGER, gl.INT, lists);
  const at = (name) => gl.getUniformLocation(program, name);
  gl.uniform2f(at("size"), width, height);
  gl.uniform2f(at("orbit"), orbit[0] + (scene.turntable * 2 * Math.PI * time) / scene.seconds, orbit[1]);
  gl.uniform1i(at("coarse"), coarse);
  gl.uniform1f(at("pixel"), pixel);
  gl.uniform1f(at("density"), devicePixelRatio);
  gl.uniform1i(at("tile"), tile);
  gl.uniform1i(at("across"), across);
  gl.viewport(0, 0, width, height);
  const quad = scene.bulkStep ? Math.ceil(Math.max(scene.bulkStep / pixel, TILE / 2)) : Math.max(width, height);
  gl.uniform1f(at("quad"), quad);
  gl.drawArraysInstanced(gl.TRIANGLE_STRIP, 0, 2 * Math.ceil(width / quad) + 2, Math.ceil(height / quad));
}

// Frames are asked for only while something moves and can be seen.
function frame(now) {
  const passed = last === null ? 0 : Math.min(now - last, 100) / 1000;
  const held = parseFloat(new URLSearchParams(location.hash.slice(1)).get("t"));
  const playing = (spans > 0 || scene.turntable) && !isFinite(held) && !calm.matches;
  time = isFinite(held) ? held : playing ? time + passed : time;
  grip += (pointing - grip) * (calm.matches ? 1 : 1 - Math.exp(-passed / GRIP_SECONDS));
  if (Math.abs(pointing - grip) < 1e-3) grip = +pointing;
  requested = false;
  last = null;
  // After a run of slow frames, what moves gets one ray for each pixel.
  if (slow < 5) slow = passed > SLOW_SECONDS ? slow + 1 : 0;
  draw(slow >= 5 && (playing || dragging));
  if (visible && (playing || dragging || grip !== +pointing)) {
    last = now;
    request();
  }
}

function request() {
  if (!requested && program && canvas.isConnected && !gl.isContextLost()) requested = requestAnimationFrame(frame);
}

function point(event) {
  pointing = event.type !== "pointerleave";
  const { clientWidth, clientHeight } = canvas;
  if (pointing) pointer = [event.offsetX / clientWidth - 0.5, event.offsetY / clientHeight - 0.5];
  request();
}

function turn(event) {
  const place = [event.clientX, event.clientY], pace = Math.PI / Math.min(innerWidth, innerHeight);
  if (event.type === "pointerdown") canvas.setPointerCapture(event.pointerId);
  else if (dragging && event.type === "pointermove") {
    const rise = orbit[1] + (place[1] - pointer[1]) * pace;
    orbit = [orbit[0] - (place[0] - pointer[0]) * pace, Math.min(Math.max(rise, -2), 2)];
  } else if (!dragging) return;
  dragging = event.type !== "lostpointercapture";
  pointer = place;
  request();
}

if (gl && window.DecompressionStream) {
  loadTracks().then(start);
  canvas.addEventListener("webglcontextlost", (event) => event.preventDefault());
  canvas.addEventListener("webglcontextrestored", start);
  for (const source of [window, calm])
    for (const kind of ["resize", "hashchange", "change"]) source.addEventListener(kind, request);
  new IntersectionObserver((changes) => {
    visible = changes[changes.length - 1].isIntersecting;
    request();
  }).observe(canvas);
  if (dim === 3 || scene.followers.length) {
    canvas.style.touchAction = "pinch-zoom";
    for (const kind of ["pointerdown", "pointermove", dim === 3 ? "lostpointercapture" : "pointerleave"])
      canvas.addEventListener(kind, dim === 3 ? turn : point);
  }
} else fail("needs a recent browser with WebGL 2");
