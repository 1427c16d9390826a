# Made-up pen strokes
@problemName Strokes
@timeStamps false
@missing true
@univariate false
@dimensions 2
@equalLength false
@classLabel true up down
@data
1,2,3:0,0,1:up
3,2,1,0:1,1,0,0:down
0,?,4,6:0,1,1,1:up
5,3:1,0:down
