from bridge.aws.sign_in import new_session as new_session  # SHIM
