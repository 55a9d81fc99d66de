int listed(int at) { return entryAt(at); }
$field
$paint

$pixel_at
