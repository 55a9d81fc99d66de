// Run a part of the CSG bytecode. An entry is a ball, or if negative acts on the running totals.
$Total $name($parameters, ivec2 list) {
  $Total top = $zero;
#if TOTALS > 1
  $Total below[TOTALS];
  int depth = 0;
#endif
  for (int at = list.x; at < list.y; at++) {
    int entry = listed(at);
#if TOTALS > 1
    if (entry == PUSH) {
      below[depth++] = top;
      top = $zero;
      continue;
    }
    if (entry < 0) {
      $Total ours = below[--depth];
      top = $merged;
      continue;
    }
#endif
    top = $added;
  }
  return top;
}
