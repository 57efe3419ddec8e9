ptxemu_part_test(validate USES ptxemu_validate)
