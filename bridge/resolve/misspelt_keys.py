from bridge.resolve.matching import check_misspelt_key as check_misspelt_key  # SHIM
