$head
$defines
in vec3 bulk;
out vec4 color;

$functions
// The lists start with where each tile's own begins.
void main() {
  vec2 place = vec2(gl_FragCoord.x, size.y - gl_FragCoord.y);
  int own = int(place.y) / tile * across + int(place.x) / tile;
  color = pixelAt(place - size / 2.0, ivec2(entryAt(own), entryAt(own + 1)));
}
