int listed(int at) { return entryAt(at); }
$field
$paint

vec4 pixelAt(vec2 offset, ivec2 list) { return paint(fieldAt(vec3(offset * pixel, 0.0), pixel, list)); }
