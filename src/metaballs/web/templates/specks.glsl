// A pixel that a ball under a pixel wide touches is the mean of 16, 64 or 256 samples with hard edges.
$zoom_for
$touches
$hard
$mean

// How many samples it needs along its side.
int zoomAt(vec3 point, ivec2 list) {
  float zoom = 1.0;
  if (coarse || $finest >= pixel) return 1;
  for (int at = list.x; at < list.y && zoom < 16.0; at++) {
    int ball = listed(at);
    if (ball >= 0 && zoomFor(ball) > zoom && touches(ball, point - centerOf(ball)) > 0.0) zoom = zoomFor(ball);
  }
  return int(zoom);
}

vec4 pixelAt(vec2 offset, ivec2 list) {
  int zoom = zoomAt(vec3(offset * pixel, 0.0), list), count = zoom * zoom;
  vec4 sum = vec4(0.0);
  for (int n = 0; n < count; n++) {
    vec2 shift = (vec2(n, (zoom + 1) * n % count) + 0.5) / float(count) - 0.5;
    Sums sums = fieldAt(vec3((offset + shift) * pixel, 0.0), pixel, list);
    if (count == 1) return paint(sums);
    vec4 own = hard(sums);
    sum += vec4(own.rgb * own.a, own.a);
  }
  return mean(sum / float(count));
}
