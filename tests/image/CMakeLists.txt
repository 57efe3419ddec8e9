ptxemu_part_test(image USES ptxemu_image)
