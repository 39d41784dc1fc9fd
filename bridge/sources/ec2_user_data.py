from bridge.sources.ec2_and_lambda import instance_user_data as instance_user_data  # SHIM
from bridge.sources.ec2_and_lambda import launch_template_user_data as launch_template_user_data  # SHIM
