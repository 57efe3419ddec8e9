ptxemu_part_test(texture USES ptxemu ptxemu_cuda ptxemu_cudart13)
