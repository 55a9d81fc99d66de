$mass
$width
$term
vec3 bulkAt(vec2 point) {
  vec2 sums = vec2(0.0);
  for (int ball = 0; ball < $balls; ball++) {
    float mass = massOf(ball);
    sums += vec2(mass, mass * mass);
  }
  float width = widthOf(sums);
  vec3 total = vec3(0.0);
  for (int ball = 0; ball < $balls; ball++)
    total += bulkTerm((point - centerOf(ball).xy) / width, massOf(ball), width);
  return total;
}
