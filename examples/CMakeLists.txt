# A project of its own, which uses an installed cohist.
cmake_minimum_required(VERSION 3.22)
project(cohist_examples LANGUAGES CXX)

find_package(cohist REQUIRED)
add_executable(quarters quarters.cpp)
target_link_libraries(quarters PRIVATE cohist::cohist)
