from bridge.sources.ec2_and_lambda import fetch_image as fetch_image  # SHIM
from bridge.sources.ec2_and_lambda import fetch_layer as fetch_layer  # SHIM
