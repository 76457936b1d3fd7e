find_package(HipCov REQUIRED)
hipcov_instrument(signal::edges)
