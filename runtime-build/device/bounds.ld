/* Exports the bounds of the profile sections, so that the collector finds them in a loaded code
 * object. A section that is absent gets the empty range at 0. */
__hipcov_data_start = DEFINED(__start___llvm_prf_data) ? __start___llvm_prf_data : 0;
__hipcov_data_stop = DEFINED(__stop___llvm_prf_data) ? __stop___llvm_prf_data : 0;
__hipcov_counters_start = DEFINED(__start___llvm_prf_cnts) ? __start___llvm_prf_cnts : 0;
__hipcov_counters_stop = DEFINED(__stop___llvm_prf_cnts) ? __stop___llvm_prf_cnts : 0;
__hipcov_bitmap_start = DEFINED(__start___llvm_prf_bits) ? __start___llvm_prf_bits : 0;
__hipcov_bitmap_stop = DEFINED(__stop___llvm_prf_bits) ? __stop___llvm_prf_bits : 0;
__hipcov_names_start = DEFINED(__start___llvm_prf_names) ? __start___llvm_prf_names : 0;
__hipcov_names_stop = DEFINED(__stop___llvm_prf_names) ? __stop___llvm_prf_names : 0;
