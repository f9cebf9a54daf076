# A user's project. scripts/package-test copies it, and adds first.c.
cmake_minimum_required(VERSION 3.13)
project(user C)

set(WANTED 1.0 CACHE STRING "The version to ask for")
option(PLUGINS "Two plugins that link statically" ON)

find_package(cuwright ${WANTED} CONFIG REQUIRED)
add_executable(first first.c)
target_link_libraries(first PRIVATE cuwright::cuwright)

if(PLUGINS)
  find_package(cuwright CONFIG REQUIRED COMPONENTS static)
  add_executable(first-static first.c)
  target_link_libraries(first-static PRIVATE cuwright::static)
  foreach(name a b)
    add_library(${name} MODULE plugin.c)
    set_target_properties(${name} PROPERTIES PREFIX "")
    target_link_libraries(${name} PRIVATE cuwright::static)
  endforeach()
endif()
