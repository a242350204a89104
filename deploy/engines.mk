# make engine-images [REGISTRY=registry.example.com] [BASE=IMAGE] [BUILDER=docker] [BUILD_FLAGS=...]
REGISTRY ?= localhost
ENGINES := backup-tools:1 mariadb:11.8 openldap:2.6 redis:7.2.11 \
	postgresql:14.23 postgresql:16.14 postgresql:17.10

.PHONY: engine-images

engine-images:
	$(if $(BUILDER),,$(error Building the images needs buildah, podman or docker on PATH))
	set -e; for engine in $(ENGINES); do \
		$(BUILDER) build --file deploy/engines/$${engine%:*}/Containerfile \
			--tag $(REGISTRY)/forestay-$$engine $(if $(BASE),--build-arg BASE=$(BASE)) \
			--build-arg VERSION=$${engine#*:} $(BUILD_FLAGS) deploy/engines; \
	done
