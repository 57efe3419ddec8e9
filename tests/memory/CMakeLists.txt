ptxemu_part_test(memory USES ptxemu_memory)
