"""`translate`: engines that fill segments in, and routers that choose between engines."""
