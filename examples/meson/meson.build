project('life', 'cpp', default_options: ['cpp_std=c++17'])

# Meson has no HIP language, so the C++ compiler is told to read HIP.
hip = declare_dependency(
  compile_args: ['-xhip', '--offload-arch=gfx1101'],
  link_args: ['--hip-link'],
)

test('blinker', executable('life', 'life.cpp', dependencies: hip))
