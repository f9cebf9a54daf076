project(
  'cuwright',
  'c',
  version: '1.1.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  # A subproject that named a default_library would not follow its parent's.
  default_options: ['c_std=c11', 'buildtype=debugoptimized', 'warning_level=2'] + (
    meson.is_subproject() ? [] : ['default_library=both']
  ),
)

cc = meson.get_compiler('c')
fs = import('fs')

version = meson.project_version().split('.')
public_header = fs.read('include/cuwright.h')
foreach part, number : {'MAJOR': version[0], 'MINOR': version[1], 'PATCH': version[2]}
  assert(
    public_header.contains('#define CW_VERSION_@0@ @1@\n'.format(part, number)),
    'meson.build says @0@, but CW_VERSION_@1@ in include/cuwright.h is not @2@'.format(
      meson.project_version(), part, number),
  )
endforeach

add_project_arguments(
  '-D_GNU_SOURCE',
  cc.get_supported_arguments(
    '-Wconversion',
    '-Wformat=2',
    '-Wmissing-prototypes',
    '-Wpedantic',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wundef',
    '-Wvla',
  ),
  language: 'c',
)

# The library needs the toolkit's headers alone. nvcc builds modules/, for everything else.
cuda_roots = [get_option('toolkit')]
if get_option('toolkit') == ''
  cuda_roots = run_command(
    'sh', '-c', 'printf "%s\\n" $CUDA_HOME $CUDA_PATH $CONDA_PREFIX',
    check: true,
  ).stdout().split()
  nvcc = find_program('nvcc', required: false)
  if nvcc.found()
    cuda_roots = [fs.parent(fs.parent(nvcc.full_path()))] + cuda_roots
  endif
  cuda_roots += ['/usr/local/cuda', '/opt/cuda']
else
  nvcc = find_program(get_option('toolkit') / 'bin' / 'nvcc', required: false)
endif

cuda_root = ''
cuda_flags = []
foreach root : cuda_roots
  foreach folder : ['include', 'targets/x86_64-linux/include', 'targets/sbsa-linux/include']
    if cuda_root == '' and fs.is_file(root / folder / 'cuda.h')
      cuda_root = root
      # /usr/include is searched anyway, and naming it would upset #include_next.
      cuda_flags = root in ['/', '/usr'] ? [] : ['-isystem', root / folder]
    endif
  endforeach
endforeach
if not cc.has_header('cudaTypedefs.h', args: cuda_flags)
  error('cuda.h was not found. Install the CUDA 12 or 13 headers, or pass -Dtoolkit=DIR.')
endif
cuda_headers = declare_dependency(compile_args: cuda_flags)
if not nvcc.found() and cuda_root != ''
  nvcc = find_program(cuda_root / 'bin' / 'nvcc', required: false)
endif

threads = dependency('threads')
libdl = cc.find_library('dl', required: false)
libm = cc.find_library('m', required: false)
jansson = dependency('jansson', required: get_option('jansson'))
add_project_arguments('-DCW_HAS_JANSSON=@0@'.format(jansson.found().to_int()), language: 'c')
public_include = include_directories('include')

subdir('src')
if not meson.is_subproject()
  subdir('packaging')
endif

# A parent project gets the library alone, unless it asks for more.
cli_option = get_option('cli').disable_auto_if(meson.is_subproject())
cli_wanted = cli_option.require(jansson.found(), error_message: 'it needs Jansson').allowed()
if cli_wanted
  subdir('src/cli')
endif

extras = get_option('extras').disable_auto_if(meson.is_subproject())
extras = extras.require(nvcc.found(), error_message: 'nvcc was not found')
extras = extras.require(cli_wanted, error_message: 'the tests need the command, and so Jansson')
extras = extras.require(wants_shared, error_message: 'the tests need the shared library')

has_python = false
if get_option('python').enabled() or extras.allowed()
  python = import('python').find_installation('python3', required: get_option('python'))
  if python.found()
    python_headers = python.dependency(version: '>= 3.11', required: get_option('python'))
    has_python = python_headers.found()
  endif
endif
if has_python
  python_headers = python_headers.as_system().partial_dependency(compile_args: true, includes: true)
  subdir('src/python')
endif

if extras.allowed()
  subdir('modules')
  subdir('examples')
  # Times that were taken under a sanitizer would mean nothing.
  if get_option('b_sanitize') == 'none'
    subdir('bench')
  endif
  subdir('tests')

  # Scripts build these against other copies. Here they get the warnings, and flags for clang-tidy.
  static_library(
    'scripted',
    files(
      'tests/packaging/host.c',
      'tests/packaging/plugin.c',
      'tests/packaging/user.cpp',
      'tests/toolchains/read.c',
    ),
    include_directories: public_include,
    override_options: ['cpp_std=c++17'],
  )
elif not meson.is_subproject()
  # `meson test` checks what was built, and shows that the test suites were not.
  if cli_wanted
    handwritten = files('tests/modules/formats/handwritten.ptx')
    test('command', cli, args: ['resolve', 'shaped', handwritten])
  endif
  test(
    'all other tests (configure with -Dextras=enabled)',
    find_program('sh'),
    args: ['-c', '[ "$CW_REQUIRE_GPU" = 1 ] && exit 1; exit 77'],
  )
endif

summary(
  {
    'CUDA headers': cuda_root,
    'Job files and traces': jansson.found(),
    'Command': cli_wanted,
    'Python package': has_python,
    'Extras': extras.allowed(),
  },
  bool_yn: true,
)
