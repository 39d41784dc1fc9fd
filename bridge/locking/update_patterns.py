from bridge.locking.request import UpdatePatterns as UpdatePatterns  # SHIM
