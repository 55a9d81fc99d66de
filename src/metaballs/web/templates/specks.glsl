// A pixel that a ball under a pixel wide touches is the mean of 16 samples with hard edges.
$is_speck
$touches
$hard
$mean

bool hasSpeck(vec3 point, ivec2 list) {
  if (coarse || $finest >= pixel) return false;
  for (int at = list.x; at < list.y; at++) {
    int ball = listed(at);
    if (ball >= 0 && isSpeck(ball) > 0.0 && touches(ball, point - centerOf(ball)) > 0.0) return true;
  }
  return false;
}

vec4 pixelAt(vec2 offset, ivec2 list) {
  int count = hasSpeck(vec3(offset * pixel, 0.0), list) ? 16 : 1;
  vec4 sum = vec4(0.0);
  for (int n = 0; n < count; n++) {
    vec2 shift = (vec2(n, 5 * n % 16) + 0.5) / float(count) - 0.5;
    Sums sums = fieldAt(vec3((offset + shift) * pixel, 0.0), pixel, list);
    if (count == 1) return paint(sums);
    vec4 own = hard(sums);
    sum += vec4(own.rgb * own.a, own.a);
  }
  return mean(sum / 16.0);
}
