// On to the next node of a part's BVH, or to 0. The trail has a bit for each sibling that waits.
void skip(inout int node, inout int trail) {
  for (; node > 0 && (trail & 1) == 0; trail >>= 1) node >>= 1;
  node ^= trail & 1;
  trail &= ~1;
}

Nearest nearestTo(int sdf, Query query) {
  Nearest best = Nearest(vec3(0.0), vec3(0.0), query.squared);
  ivec3 span = spanOf(sdf);
  for (int node = 1, trail = 0; node > 0;) {
    bool near = fromNode(span.x + node, query.among) < best.squared;
    if (near && node < span.y) {
      node *= 2;
      node += int(fromNode(span.x + node + 1, query.among) < fromNode(span.x + node, query.among));
      trail = 2 * trail + 1;
      continue;
    }
    ivec2 faces = near ? facesOf(span.x + node) : ivec2(0);
    for (int face = faces.x; face < faces.y; face++) {
#if $triangles
      if (span.z == 3) best = nearerTriangle(face, query.among, best);
      else
#endif
      best = nearerSegment(face, query.among, best);
    }
    skip(node, trail);
  }
  return best;
}

float windingAt(int sdf, vec3 point) {
  float total = 0.0;
  ivec3 span = spanOf(sdf);
  for (int node = int(isSigned(sdf)), trail = 0; node > 0;) {
    bool ahead = isAhead(sdf, span.x + node, point);
    if (ahead && node < span.y) {
      node *= 2;
      trail = 2 * trail + 1;
      continue;
    }
    ivec2 faces = ahead ? facesOf(span.x + node) : ivec2(0);
    for (int face = faces.x; face < faces.y; face++) {
#if $triangles
      if (span.z == 3) total += triangleWinding(face, point);
      else
#endif
      total += segmentWinding(face, point);
    }
    skip(node, trail);
  }
  return total;
}

// The root of a part's q, and then its gradient.
vec4 partRoot(int ball, vec3 offset, float spare) {
  int sdf = sdfOf(ball);
  if (sdf < 0) return vec4(0.0);
  Query query = queryAt(ball, sdf, offset, spare);
  return rootFrom(ball, sdf, query.point, nearestTo(sdf, query), windingAt(sdf, query.among));
}
