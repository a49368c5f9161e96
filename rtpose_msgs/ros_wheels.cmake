# Only for builds against PyPI's ROS wheels, passed as CMAKE_PROJECT_INCLUDE. Their exported targets name a
# Python include folder of the machine that built them, and CMake refuses include folders that do not exist.
function(rtpose_drop_missing_includes)
  get_directory_property(targets IMPORTED_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(folders ${target} INTERFACE_INCLUDE_DIRECTORIES)
    if(folders)
      list(FILTER folders EXCLUDE REGEX "^/opt/python/")
      set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${folders}")
    endif()
  endforeach()
endfunction()
cmake_language(DEFER CALL rtpose_drop_missing_includes)
