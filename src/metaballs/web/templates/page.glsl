#version 300 es
precision highp float;
precision highp int;
$defines
uniform highp sampler2D data;
uniform highp isampler2D lists;
uniform vec2 size, orbit;
uniform bool coarse;
uniform float pixel, density;
uniform int tile, across;
out vec4 color;

vec4 datum(int at) { return texelFetch(data, ivec2(at & 1023, at >> 10), 0); }
int entryAt(int at) { return texelFetch(lists, ivec2(at & 1023, at >> 10), 0).x; }
vec3 centerOf(int ball) { return datum(ball).xyz; }

$functions
// The lists start with where each tile's own begins.
void main() {
  vec2 place = vec2(gl_FragCoord.x, size.y - gl_FragCoord.y);
  int own = int(place.y) / tile * across + int(place.x) / tile;
  color = pixelAt(place - size / 2.0, ivec2(entryAt(own), entryAt(own + 1)));
}
