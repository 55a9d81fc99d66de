$head
uniform float quad;
out vec3 bulk;

$bulk
// Each instance is a row of square quads. The bulk is smooth enough to be taken at their corners.
void main() {
  vec2 place = vec2(gl_VertexID / 2, gl_InstanceID + gl_VertexID % 2) * quad;
  bulk = bulkAt((place - size / 2.0) * pixel);
  gl_Position = vec4((2.0 * place / size - 1.0) * vec2(1.0, -1.0), 0.0, 1.0);
}
