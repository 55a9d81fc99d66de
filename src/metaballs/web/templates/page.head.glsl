#version 300 es
precision highp float;
precision highp int;
uniform highp sampler2D data;
uniform highp isampler2D lists;
uniform vec2 size, orbit;
uniform bool coarse;
uniform float pixel, density;
uniform int tile, across;

vec4 datum(int at) { return texelFetch(data, ivec2(at & 1023, at >> 10), 0); }
int entryAt(int at) { return texelFetch(lists, ivec2(at & 1023, at >> 10), 0).x; }
vec3 centerOf(int ball) { return datum(ball).xyz; }
