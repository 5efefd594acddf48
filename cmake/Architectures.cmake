# Sets `result` to the CUDA architectures for some cards, given as compute capabilities such as 90,
# and a compiler that knows the `targets`. A card that the compiler does not know gets the PTX of
# the newest target below it, which the driver compiles. A card below all targets is left out.
function(cohist_architectures_for cards targets result)
  list(SORT targets COMPARE NATURAL)
  set(architectures "")
  foreach(card ${cards})
    set(best "")
    foreach(target ${targets})
      # The kernels need __nanosleep and __grid_constant__, which came with 7.0.
      if(target EQUAL card AND target GREATER_EQUAL 70)
        set(best ${target})
      elseif(target LESS card AND target GREATER_EQUAL 70)
        set(best ${target}-virtual)
      endif()
    endforeach()
    if(NOT best)
      message(WARNING "cohist cannot be built for the GPU of compute capability ${card} with this "
                      "nvcc, so it leaves that GPU out")
    endif()
    list(APPEND architectures ${best})
  endforeach()
  list(REMOVE_DUPLICATES architectures)
  set(${result} "${architectures}" PARENT_SCOPE)
endfunction()
