ptxemu_part_test(debug USES ptxemu ptxemu_generator)
