$constants
vec3 right, up, back;

// The bytecode of the latest ray, without the balls that it does not come near.
int culled[ENTRY_COUNT], culledCount;
int listed(int at) { return culled[at]; }

$functions

// The distance to a ray's first crossing, or FAR. One that starts inside hits where it leaves.
float intersect(Ray ray, float limit, bool anyHit, ivec2 list) {
  vec2 range = clipped(ray, limit), reached = vec2(FAR, -FAR);
  culledCount = 0;
  for (int at = list.x; at < list.y; at++) {
    int entry = entryAt(at);
    if (entry >= 0) {
      vec2 own = chord(entry, ray.origin - centerOf(entry), ray.direction);
      if (max(own.x, range.x) >= min(own.y, range.y)) continue;
      reached = vec2(min(reached.x, own.x), max(reached.y, own.y));
    }
    culled[culledCount++] = entry;
  }
  float at = max(range.x, reached.x), stop = min(range.y, reached.y), stride = STRIDE, side = 1.0;
  for (int steps = 0; at < stop && steps < MOST_STEPS; steps++) {
    stride = min(stride, stop - at);
    vec3 bound = boundAlong(ray.origin + at * ray.direction, ray.direction, stride, side, ivec2(0, culledCount));
    Step next = advanced(bound - vec3(side, side, 0.0), stride, stop - at);
    at += next.moved;
    stride = next.stride;
    if (next.arrived > 0.0) {
      if (at > 0.0 || side < 0.0 || anyHit) return at;
      side = -1.0;
    } else if (next.more == 0.0) break;
  }
  return side < 0.0 ? stop : FAR;
}

// The light along a path from the eye, and its cover.
vec4 tracePath(vec2 offset, ivec2 list) {
  Ray ray = cameraRay(offset);
  Path path = Path(vec3(0.0), vec3(1.0), vec3(1.0), 1.0, ray.origin, ray.direction);
  float cover = 0.0, lit = 1.0, rim = 0.0;
  for (int number = 0; number <= MAX_BOUNCES && path.onward > 0.0; number++) {
    ray = Ray(path.origin, path.direction);
    float at = number < MAX_BOUNCES ? intersect(ray, FAR, false, list) : FAR;
    if (at == FAR) {
      if (number > 0) path.light = escaped(path, float(number - 1));
      break;
    }
    Surface hit = surfaceAt(ray, at, fieldAt(ray.origin + at * ray.direction, 1.0, ivec2(0, culledCount)));
    if (number == 0) {
      cover = 1.0;
#if SHADOWS
      Ray shadow = shadowRay(hit);
      lit = float(dot(hit.normal, shadow.direction) > 0.0 && intersect(shadow, FAR, true, list) == FAR);
#endif
#if OUTLINE
      vec4 beside = pastRim(ray, hit);
      rim = float(beside.w >= 0.0 && intersect(Ray(beside.xyz, ray.direction), beside.w, true, list) == FAR);
#endif
    }
    path = bounced(path, hit, lit, rim, float(number));
  }
  return vec4(toneMapped(path.light), cover);
}

// Adaptive supersampling: four rays near the pixel's corners, and twelve more if they disagree.
vec4 pixelAt(vec2 offset, ivec2 list) {
  float rise = clamp(ELEVATION + orbit.y, -1.5707, 1.5707);
  right = cos(orbit.x) * RIGHT + sin(orbit.x) * cross(UP, RIGHT);
  back = cos(rise) * cross(right, UP) + sin(rise) * UP;
  up = cross(back, right);
  vec4 total = vec4(0.0), low = vec4(1.0), high = vec4(0.0);
  int count = 0;
  while (count < (coarse ? 1 : 16)) {
    vec4 found = tracePath(coarse ? offset : offset + SAMPLES[count], list), shown = sqrt(abs(found));
    total += found;
    low = min(low, shown);
    high = max(high, shown);
    if (++count == 4 && all(lessThan(high - low, vec4(0.06)))) break;
  }
  return paint(total / float(count));
}
