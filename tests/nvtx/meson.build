if cc.has_header('nvtx3/nvToolsExt.h', dependencies: cuda_headers)
  host += shared_module('listener', 'listener.c', name_prefix: '', dependencies: [cuda_headers, libdl])
endif
suites += {'nvtx': files('../driver/common.c', 'ranges.c')}
