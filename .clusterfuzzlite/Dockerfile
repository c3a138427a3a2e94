FROM gcr.io/oss-fuzz-base/base-builder-python
COPY . $SRC/packproof
WORKDIR $SRC/packproof
COPY .clusterfuzzlite/build.sh $SRC/
