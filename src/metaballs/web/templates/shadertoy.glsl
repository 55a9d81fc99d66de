// Made by metaballs. It uses Shadertoy's iResolution, iTime and iMouse. Alpha is premultiplied.
$defines
$constants
const float density = 1.0;
const bool coarse = false;

int span;
float along, pixel;
vec2 size, orbit, pull;

vec4 datum(int at) { return DATA[at]; }
int entryAt(int at) { return ENTRIES[at]; }
float level(int at) { return unpackUnorm2x16(PATHS[at >> 3][(at >> 1) & 3])[at & 1]; }
vec3 sampled(int number, int ball) {
  int at = (min(number, SPANS) * BALLS + ball) * DIM;
  return mix(LOW, HIGH, vec3(level(at), level(at + 1), level(at + DIM - 1)));
}
vec3 placeOf(int ball) { return mix(sampled(span, ball), sampled(span + 1, ball), along); }
#if DIM == 2
vec3 centerOf(int ball) { return placeOf(ball) + vec3(pull * float(FOLLOWS[ball]), 0.0); }
#else
vec3 centers[BALLS];
vec3 centerOf(int ball) { return centers[ball]; }
#endif

$functions
void mainImage(out vec4 fragColor, in vec2 fragCoord) {
  float share = fract(iTime / SECONDS);
  span = int(share * float(SPANS));
  along = fract(share * float(SPANS));
  size = iResolution.xy;
  pixel = max(VIEW.x / size.x, VIEW.y / size.y);
  bool pointing = iMouse.xy != vec2(0.0);
  vec2 flip = vec2(1.0, -1.0), mouse = pointing ? (iMouse.xy - size / 2.0) * flip : vec2(0.0);
#if DIM == 2
  pull = pointing ? mouse * pixel : vec2(0.0);
  for (int ball = 0; pointing && FOLLOWERS > 0 && ball < BALLS; ball++)
    pull -= placeOf(ball).xy * float(FOLLOWS[ball]) / float(max(FOLLOWERS, 1));
#else
  orbit = radians(vec2(360.0 * (TURNS * share - mouse.x / size.x), 180.0 * mouse.y / size.y));
  for (int ball = 0; ball < BALLS; ball++) centers[ball] = placeOf(ball);
#endif
  fragColor = pixelAt((fragCoord - size / 2.0) * flip, ivec2(0, ENTRY_COUNT));
}
