cmake_minimum_required(VERSION 3.20)
project(shapes LANGUAGES CXX CUDA)

set(CMAKE_CUDA_ARCHITECTURES 80-real)
set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)
include_directories(../..)
add_library(shapes STATIC shapes.cu)
add_executable(program main.cu)
target_link_libraries(program shapes)
