cmake_minimum_required(VERSION 3.22)
project(own_source_and_cost LANGUAGES CXX)

find_package(stot 0.1 REQUIRED)

add_executable(own_source_and_cost own_source_and_cost.cpp)
target_link_libraries(own_source_and_cost PRIVATE stot::stot)
