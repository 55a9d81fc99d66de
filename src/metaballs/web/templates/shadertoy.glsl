// Made by metaballs. It uses Shadertoy's iResolution, iTime and iMouse. Alpha is premultiplied.
$defines
$constants
const float density = 1.0;
const bool coarse = false;

int span;
float along, pixel;
vec2 size, orbit, pull;

int entryAt(int at) { return ENTRIES[at]; }
float sampled(int number, int ball, int track) {
  int at = (min(number, SPANS) * BALLS + ball) * SLOTS.length() + track;
  return unpackUnorm2x16(LEVELS[at >> 3][(at >> 1) & 3])[at & 1];
}
float tracked(int ball, int track) {
  vec3 range = RANGES[ball * SLOTS.length() + track];
  vec2 ends = mix(range.xx, range.yy, vec2(sampled(span, ball, track), sampled(span + 1, ball, track)));
  return mix(ends.x, ends.y, abs(ends.y - ends.x) > range.z ? round(along) : along);
}
vec4 datum(int at) {
  vec4 found = DATA[at];
  for (int track = DIM; track < SLOTS.length(); track++)
    if (at / BALLS == SLOTS[track] >> 2) found[SLOTS[track] & 3] = tracked(at % BALLS, track);
  return found;
}
vec3 placeOf(int ball) { return vec3(tracked(ball, 0), tracked(ball, 1), DIM == 3 ? tracked(ball, DIM - 1) : 0.0); }
#if DIM == 2
vec3 centerOf(int ball) { return placeOf(ball) + vec3(pull * float(FOLLOWS[ball]), 0.0); }
#else
vec3 centers[BALLS];
vec3 centerOf(int ball) { return centers[ball]; }
#endif

vec3 bulk;
$bulk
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
  bulk = bulkAt((fragCoord - size / 2.0) * flip * pixel);
#else
  orbit = radians(vec2(360.0 * (TURNS * share - mouse.x / size.x), 180.0 * mouse.y / size.y));
  for (int ball = 0; ball < BALLS; ball++) centers[ball] = placeOf(ball);
#endif
  fragColor = pixelAt((fragCoord - size / 2.0) * flip, ivec2(0, ENTRY_COUNT));
}
