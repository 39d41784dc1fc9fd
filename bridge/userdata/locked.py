from bridge.userdata.compose import fits_input as fits_input  # SHIM
