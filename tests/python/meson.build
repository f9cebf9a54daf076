pytest = find_program('pytest', 'pytest-3', required: false)
if not (has_python and pytest.found())
  test('python (needs Python 3.11, its headers and pytest)', find_program('sh'), args: ['-c', 'exit 77'])
  subdir_done()
endif

settings = {
  'PYTHONPATH': meson.project_build_root() / 'src/python',
  'PYTHONDONTWRITEBYTECODE': '1',
}
options = ['-q', '-rs', '-p', 'no:cacheprovider']
here = meson.current_source_dir()
launcher = []
if get_option('b_sanitize').contains('address')
  # Python was built without ASan, and does not free everything when it exits.
  runtime = run_command(cc.cmd_array(), '-print-file-name=libasan.so', check: true).stdout().strip()
  settings += {'PYTHONMALLOC': 'malloc'}
  launcher = ['LD_PRELOAD=' + runtime, 'LSAN_OPTIONS=detect_leaks=0']
endif

test(
  'python',
  find_program('env'),
  args: [launcher, pytest.full_path(), options, here, '--ignore', here / 'gpu'],
  env: settings + {'LD_LIBRARY_PATH': meson.project_build_root() / 'tests/fake', 'CW_REQUIRE_GPU': '1'},
  depends: [modules, examples, fake_driver, python_extension],
  timeout: 600,
)
if get_option('b_sanitize') == 'none'
  test(
    'python_gpu',
    pytest,
    args: [options, here / 'gpu'],
    env: settings,
    depends: [modules, examples, python_extension],
    timeout: 600,
  )
endif
