libcudart.so.13 {
  global: cuda*; __cuda*; cu[A-Z]*; headroom_bridge;
  local: *;
};
libnvrtc.so.13 {
  global: nvrtcGetCUBIN;
};
